import pytest


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ("{m: {kind: mpl}}", "models.m: unknown kind 'mpl'. Did you mean 'mlp'?"),
        ("{m: {hidden: 4}}", "models.m: kind is missing."),
        ("{m: mlp}", "models.m: found 'mlp' where `key: value` lines belong."),
        ("{m: {kind: linear, hidden: 4}}", "models.m: unknown key 'hidden'."),
        ("{m: {kind: mlp, dropout: 1}}", "models.m.dropout: found '1'."),
        ("{m: {kind: mlp, train: {lr: 0}}}", "models.m.train.lr: found '0'."),
        ("{my net: {kind: mlp}}", "models.my net: a name becomes a folder"),
        ("{m: {kind: mlp}, M: {kind: mlp}}", "two names differ only in letter case"),
        ("{}", "models: found '{}'."),
    ],
)
def test_a_wrong_model_is_named(refusal, models, message):
    assert message in refusal(f"models: {models}")


def test_a_model_overrides_only_the_training_keys_that_it_sets(load):
    config = load(
        "train: {batch_size: 8, patience: 3, lr: 0.5}\n"
        "models: {m: {kind: mlp, train: {batch_size: 256, patience: null}}}"
    )
    train = config.model("m").train
    assert (train.batch_size, train.patience, train.lr) == (256, None, 0.5)


@pytest.mark.parametrize(("train", "lr"), [("{}", 0.01), ("{lr: 0.001}", 0.001)])
def test_a_linear_model_has_its_own_rate_unless_the_study_sets_one(load, train, lr):
    assert load(f"train: {train}\nmodels: {{m: {{kind: linear}}}}").model("m").train.lr == lr
