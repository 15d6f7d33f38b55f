"""For each line of docs/contract.md: a fault that breaks it, and the test that must notice."""

from typing import NamedTuple


class Break(NamedTuple):
    line: int
    file: str
    sound: str
    broken: str
    test: str


BREAKS = [
    Break(
        1,
        "scripts/prepare.py",
        "Preprocessing.fit(train)",
        'Preprocessing.fit(load_partition(*files, "validation"))',
        "workflow/test_seal.py::test_preprocessing_is_fitted_on_the_training_rows",
    ),
    Break(
        1,
        "scripts/prepare.py",
        'load_partition(*files, "validation")',
        'load_partition(*files, "test")',
        "workflow/test_seal.py::test_other_test_rows_change_no_weight_prediction_or_choice",
    ),
    Break(
        2,
        "src/heldout/splits/pool.py",
        "tie(self.groups, self.copies)",
        "self.groups",
        "splits/test_units.py::test_links_through_groups_and_copies_are_transitive",
    ),
    Break(
        2,
        "src/heldout/splits/chronological.py",
        "partitions, partitions, UNUSED)",
        "partitions, partitions, partitions)",
        "splits/test_chronological.py::test_a_group_joins_its_first_row_and_its_later_rows_are_unused",
    ),
    Break(
        2,
        "src/heldout/audit/integrity.py",
        'check="group_overlap",\n            level="error",',
        'check="group_overlap",',
        "audit/test_integrity.py::test_a_group_in_two_partitions_is_an_error",
    ),
    Break(
        3,
        "src/heldout/evaluation/looks.py",
        "    look = record_look(LEDGER, look)\n",
        "    LEDGER.touch()\n",
        "workflow/test_seal.py::test_the_ledger_is_written_before_any_test_prediction",
    ),
    Break(
        3,
        "workflow/rules/inputs.smk",
        '"results/test/opening.json" if wildcards.partition == "test" else []',
        "[]",
        "workflow/test_seal.py::test_asking_for_one_test_prediction_is_a_look",
    ),
    Break(
        3,
        "src/heldout/evaluation/ledger.py",
        "return not set(self.ids).isdisjoint(other.ids)",
        "return set(self.ids) == set(other.ids)",
        "evaluation/test_ledger.py::test_looks_overlap_unless_their_rows_are_known_to_differ",
    ),
    Break(
        4,
        "src/heldout/learners/network/evaluation.py",
        "    model.eval()\n",
        "",
        "learners/network/test_evaluation.py::test_it_runs_in_eval_and_inference_mode_and_restores_each_layer",
    ),
    Break(
        5,
        "src/heldout/learners/network/losses.py",
        "self._class_weights[targets].double() * labelled",
        "labelled",
        "learners/network/test_evaluation.py::test_a_class_weighted_loss_is_the_same_at_every_batch_size",
    ),
    Break(
        5,
        "src/heldout/learners/network/losses.py",
        "    return targets.reshape(shape)",
        "    return targets",
        "learners/network/test_evaluation.py::test_a_column_of_outputs_does_not_broadcast_against_a_row_of_targets",
    ),
    Break(
        6,
        "src/heldout/early_stopping.py",
        "return score > self.best_score",
        "return score >= self.best_score",
        "learners/network/test_stopping.py::test_an_equal_score_is_no_improvement",
    ),
    Break(
        7,
        "src/heldout/learners/network/loop.py",
        "copy=True",
        "copy=False",
        "learners/network/test_loop.py::test_the_best_state_is_a_copy_with_buffers_whether_or_not_training_stops",
    ),
    Break(
        7,
        "src/heldout/learners/network/training.py",
        "training.best_state, run.best_epoch",
        "training.model.state_dict(), run.best_epoch",
        "learners/network/test_member.py::test_predictions_come_from_the_best_epoch",
    ),
    Break(
        8,
        "src/heldout/learners/network/state.py",
        '        torch.set_rng_state(state["torch"])\n',
        "",
        "learners/network/test_resuming.py::test_a_kill_at_any_point_changes_nothing",
    ),
    Break(
        9,
        "src/heldout/predictions/averaging.py",
        "table.predictions.take(rows)",
        "table.predictions.take(order)",
        "predictions/test_functions.py::test_tables_are_joined_by_id",
    ),
    Break(
        9,
        "src/heldout/predictions/values.py",
        "return self.predictions.take(rows)",
        "return self.predictions",
        "evaluation/test_loading.py::test_the_order_of_a_prediction_files_rows_changes_no_number",
    ),
    Break(
        10,
        "src/heldout/predictions/values.py",
        "(values < 0) | (values > 1)",
        "values < -np.inf",
        "predictions/test_functions.py::test_a_bad_table_is_refused_by_its_number",
    ),
    Break(
        10,
        "src/heldout/predictions/averaging.py",
        "table.predictions.task != task",
        "set(table.predictions.task.classes) != set(task.classes)",
        "predictions/test_functions.py::test_another_positive_class_is_refused",
    ),
    Break(
        11,
        "src/heldout/evaluation/building.py",
        "average(list(models.values()))",
        "average([m for seeds in labelled.members.values() for m in seeds.values()])",
        "evaluation/test_building.py::test_equal_weights_belong_to_models_and_stand_beside_the_selected_ensemble",
    ),
    Break(
        12,
        "src/heldout/tasks/binary/scoring.py",
        "p >= self._threshold",
        "p > self._threshold",
        "metrics/test_functions.py::test_a_probability_equal_to_the_threshold_is_positive",
    ),
    Break(
        12,
        "src/heldout/tasks/binary/scoring.py",
        "self._predictions.scores[:, 0]",
        "self._probabilities",
        "evaluation/test_building.py::test_an_ensemble_of_saturated_members_is_still_ranked",
    ),
    Break(
        13,
        "src/heldout/metrics/ranking.py",
        "positives[:, -1] * (pairs > 0)",
        "np.maximum(positives[:, -1], 1)",
        "evaluation/test_building.py::test_one_class_gives_nulls_and_zeros_with_their_reasons",
    ),
    Break(
        13,
        "src/heldout/audit/contents.py",
        "elif len(present) == 1:",
        "elif False:",
        "audit/test_contents.py::test_one_class_in_a_partition_is_an_error",
    ),
    Break(
        14,
        "src/heldout/workflow/job.py",
        "trace(self.settings, self.read,",
        "trace(self.settings, {},",
        "workflow/test_results.py::test_a_score_leads_back_to_its_data",
    ),
    Break(
        15,
        "src/heldout/workflow/receipts.py",
        "self.changed(receipt.read | receipt.written)",
        "self.changed(receipt.written)",
        "workflow/test_reruns.py::test_new_bytes_under_an_old_date_and_size_rerun_everything",
    ),
    Break(
        15,
        "src/heldout/workflow/settings.py",
        'return {"model": config.model(wildcards["model"]).settings()}',
        'return {"model": config.model(wildcards["model"]).settings(), "seeds": config.seeds}',
        "workflow/test_reruns.py::test_an_added_seed_trains_alone",
    ),
]
