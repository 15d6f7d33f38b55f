"""TabM, from its authors' package."""

import math

import tabm
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from heldout.core.task import task_for
from heldout.models import Spec
from heldout.models.network.architectures import Bins, Embedded, use_cheap_dropout


class TabMNetwork(nn.Module):
    """In training it returns (N, heads, n_outputs), since each head has a loss of its own.

    Otherwise it returns the logits of the heads' mean probability, or their mean value.
    """

    def __init__(
        self, spec: Spec, bins: Bins, heads: int, blocks: int, width: int, dropout: float
    ) -> None:
        super().__init__()
        self.task = task_for(spec.task)
        self.embedded = Embedded(spec.n_features, bins)
        self.heads = nn.Sequential(
            tabm.EnsembleView(k=heads),
            tabm.make_tabm_backbone(
                d_in=sum(self.embedded.widths),
                n_blocks=blocks,
                d_block=width,
                dropout=dropout,
                k=heads,
                start_scaling_init="normal" if bins else "random-signs",
                start_scaling_init_chunks=self.embedded.widths,
            ),
            tabm.LinearEnsemble(width, spec.n_outputs, k=heads),
        )
        use_cheap_dropout(self.heads)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.heads(self.embedded(inputs))
        return outputs if self.training else self._mean_of_heads(outputs)

    def _mean_of_heads(self, outputs: Tensor) -> Tensor:
        """Return the outputs of the heads' mean prediction, from (samples, heads, outputs)."""
        if self.task.has_an_output_per_class:
            return outputs.log_softmax(2).logsumexp(1) - math.log(outputs.shape[1])
        if self.task.has_classes:
            return logsigmoid(outputs).logsumexp(1) - logsigmoid(-outputs).logsumexp(1)
        return outputs.mean(1)
