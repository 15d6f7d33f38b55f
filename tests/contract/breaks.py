"""For each line of docs/contract.md: a fault that breaks it, and the test that must notice."""

from typing import NamedTuple


class Break(NamedTuple):
    """`sound` is one expression anywhere in the code, and `broken` is what takes its place.

    In both, `$name` stands for any expression but a constant, or for an attribute's name.
    """

    line: int
    test: str
    sound: str
    broken: str
    near: str | None = None
    """Another expression of the same function, to tell look-alikes apart or to bind more names."""
    shares_studies: bool = False
    """The fault changes nothing in the test's fixtures, so sound ones need not be built again."""


BREAKS = [
    Break(
        1,
        "test_preprocessing_is_fitted_on_the_training_rows",
        'load_partition(*$files, "train")',
        'load_partition(*$files, "validation")',
        near="Preprocessing.fit($rows, $settings.named_levels)",
    ),
    Break(
        1,
        "test_other_test_rows_change_no_weight_prediction_or_choice",
        "Preprocessing.fit($rows, $settings.named_levels)",
        'Preprocessing.fit(load_partition(*$files, "test"))',
        near='load_partition(*$files, "train")',
    ),
    Break(
        2,
        "test_links_through_groups_and_copies_are_transitive",
        "$tie(self.groups, self.copies)",
        "self.groups",
    ),
    Break(
        2,
        "test_a_group_joins_its_first_row_and_its_later_rows_are_unused",
        "np.where($own == $partitions, $partitions, UNUSED)",
        "$partitions",
    ),
    Break(
        2,
        "test_a_group_in_two_partitions_is_an_error",
        '"error"',
        '"warning"',
        near='"group_overlap"',
    ),
    Break(
        3,
        "test_the_ledger_is_written_before_any_test_prediction",
        "record_look($ledger, $look, $shares)",
        "$ledger.touch() or $look",
        shares_studies=True,
    ),
    Break(
        3,
        "test_asking_for_one_test_prediction_is_a_look",
        "[$files.opening] if $job.is_sealed else []",
        "[]",
        shares_studies=True,
    ),
    Break(
        3,
        "test_looks_overlap_unless_their_rows_are_known_to_differ",
        "$one.external == $other.external or $one.rows == $other.rows",
        "False",
    ),
    Break(
        3,
        "test_spent_rows_are_recognised",
        "$pairs.identifying_key()",
        "None",
    ),
    Break(
        3,
        "test_lost_lines_come_back_from_the_copy",
        "read_ledger($layout.ledger_copy)",
        "[]",
    ),
    Break(
        3,
        "test_a_changed_default_is_a_new_look_and_an_added_key_is_not",
        "have_same_defaults($line.choices, $look.choices)",
        "True",
        near="$line.variant_of",
    ),
    Break(
        3,
        "test_an_edit_to_an_imported_module_is_a_new_look",
        "sorted(($look.imported or {}).values())",
        "[]",
    ),
    Break(
        3,
        "test_another_result_of_the_same_look_is_on_record",
        "($this.result, len($ours)) == ($other.result, len($theirs))",
        "True",
        shares_studies=True,
    ),
    Break(
        3,
        "test_a_try_is_on_record_before_its_score_is_shown",
        "[$files.tries] if $is_whole and $is_tuned else []",
        "[]",
    ),
    Break(
        3,
        "test_the_headline_is_corrected_for_the_tries",
        "len($labelled.attempts) < 2",
        "True",
    ),
    Break(
        3,
        "test_without_their_predictions_the_count_stays_and_the_score_is_called_uncorrected",
        "read_lines_of($layout.try_ledger_copy, Try)",
        "[]",
        shares_studies=True,
    ),
    Break(
        3,
        "test_a_better_try_that_was_given_up_changes_nothing",
        "$validation[$procedure] > $validation[$own.procedure]",
        "False",
    ),
    Break(
        3,
        "test_a_study_from_before_the_record_has_an_unknown_number_of_tries",
        "not $tries and _has_results($layout)",
        "False",
        shares_studies=True,
    ),
    Break(
        4,
        "test_it_runs_in_eval_and_inference_mode_and_restores_each_layer",
        "$model.eval()",
        "None",
        near="torch.inference_mode()",
    ),
    Break(
        5,
        "test_a_class_weighted_loss_is_the_same_at_every_batch_size",
        "$weights[$targets].double() * $labelled",
        "$labelled",
    ),
    Break(
        5,
        "test_a_column_of_outputs_does_not_broadcast_against_a_row_of_targets",
        "$targets.reshape($shape)",
        "$targets",
        near="tuple($targets.shape)",
    ),
    Break(
        6,
        "test_an_equal_score_is_no_improvement",
        "$score > self.best_score + self.min_delta",
        "$score >= self.best_score + self.min_delta",
    ),
    Break(
        7,
        "test_the_best_state_is_a_copy_with_buffers_whether_or_not_training_stops",
        '$value.to("cpu", copy=True)',
        '$value.to("cpu")',
    ),
    Break(
        7,
        "test_predictions_come_from_the_best_epoch",
        "$checkpoint($blueprint, $training.best_state, $run.best_epoch)",
        "$checkpoint($blueprint, $training.model.state_dict(), $run.best_epoch)",
    ),
    Break(
        8,
        "test_a_kill_at_any_point_changes_nothing",
        'torch.set_rng_state($state["torch"])',
        "None",
    ),
    Break(
        9,
        "test_tables_are_joined_by_id",
        "$table.predictions.take($rows)",
        "$table.predictions.take($order)",
        near="$order if $table.ids.equals($first) else $own_order",
    ),
    Break(
        9,
        "test_the_order_of_a_prediction_files_rows_changes_no_number",
        "self.predictions.take($rows)",
        "self.predictions",
    ),
    Break(
        10,
        "test_a_bad_table_is_refused_by_its_number",
        "($values < 0) | ($values > 1)",
        '$values < float("-inf")',
    ),
    Break(
        10,
        "test_another_positive_class_is_refused",
        "$table.predictions.task.header() != $task.header()",
        "set($table.predictions.task.classes) != set($task.classes)",
    ),
    Break(
        11,
        "test_equal_weights_belong_to_models_and_stand_beside_the_selected_ensemble",
        "list(map(average, zip(*$models, strict=True)))",
        "[average([m for s in x.members.values() for m in s.values()]) for x in $labelled.splits]",
        near="$labelled.outside",
    ),
    Break(
        12,
        "test_a_probability_equal_to_the_threshold_is_positive",
        "$p >= self.$thresholds[$rows]",
        "$p > self.$thresholds[$rows]",
        near="np.where($truth, $p, 1 - $p)",
    ),
    Break(
        12,
        "test_an_ensemble_of_saturated_members_is_still_ranked",
        "Ranking($truth, $predictions.scores[:, 0])",
        "Ranking($truth, $predictions.values[:, 0])",
    ),
    Break(
        13,
        "test_one_class_gives_nulls_and_zeros_with_their_reasons",
        "$positives[:, -1] * ($pairs > 0)",
        "$positives[:, -1].clip(1)",
    ),
    Break(
        13,
        "test_one_class_in_a_partition_is_an_error",
        "len($present) == 1",
        "False",
        near='"one_class"',
    ),
    Break(
        14,
        "test_a_score_leads_back_to_its_data",
        "$trace($settings, self.read | $images, $libraries)",
        "$trace($settings, {}, $libraries)",
    ),
    Break(
        14,
        "test_the_hash_is_that_of_the_bytes_that_ran",
        "$load.sha256 if $earlier == $load.sha256 else $unsettled",
        "hashlib.sha256(Path($load.file).read_bytes()).hexdigest()",
    ),
    Break(
        15,
        "test_new_bytes_under_an_old_date_and_size_rerun_everything",
        "self._changes_since($receipt, $receipt.read | $receipt.written)",
        "self._changes_since($receipt, $receipt.written)",
        shares_studies=True,
    ),
    Break(
        15,
        "test_an_added_seed_trains_alone",
        "cls(model=$model, design=$config.design($name, $split))",
        '__import__("pydantic").create_model("Seeded", __base__=cls, seeds=(list, $config.seeds))'
        "(model=$model, design=$config.design($name, $split))",
    ),
    Break(
        15,
        "test_no_test_set_opens_on_weights_from_before_an_edit",
        "snakemake.params.stale",
        "None",
    ),
    Break(
        15,
        "test_no_test_set_opens_on_a_config_from_before_an_edit",
        "$now == $this._was",
        "True",
    ),
    Break(
        15,
        "test_a_stale_model_is_refused",
        "$change.cause not in $ignoring",
        "False",
        near="self.changes($results)",
        shares_studies=True,
    ),
    Break(
        15,
        "test_a_plain_run_moves_a_stale_test_report_away",
        "$study.why_stale($made.read)",
        "None",
        shares_studies=True,
    ),
    Break(
        16,
        "test_inner_folds_respect_what_the_split_respects",
        "($partitions == TRAIN) & $is_late",
        "($partitions == TRAIN) & ($folds > $fold)",
        near="np.where($folds == $fold, VALIDATION, $others)",
    ),
    Break(
        16,
        "test_out_of_fold_predictions_equal_scikit_learns_with_scaling_inside_each_fold",
        "Preprocessing.fit($rows.load($train), learner.named_levels)",
        "Preprocessing.fit($rows.load($train | True))",
    ),
    Break(
        16,
        "test_a_folds_labels_change_none_of_its_own_predictions",
        "$fit.stops_on_its_fold",
        "$fit.fold is not None",
    ),
    Break(
        18,
        "test_a_refit_in_time_learns_from_the_newest_rows",
        'bool(self.inner_folds) and $stops_early and self.method != "time"',
        "bool(self.inner_folds) and $stops_early",
    ),
    Break(
        16,
        "test_other_test_labels_change_nothing_in_their_fold",
        "self.$partitions == PARTITIONS.index($partition)",
        'self.$partitions <= 2 * ($partition == "train")',
    ),
    Break(
        16,
        "test_the_refusal_names_the_number_that_works",
        "min(2, self.$n_classes)",
        "1",
        near="$least * ($number != REFIT)",
    ),
    Break(
        1,
        "test_a_training_rows_score_holds_no_trace_of_its_groups_labels",
        "_ridge($inputs[~$own], $targets[~$own], $outcome[~$own].fit_weights)",
        "_ridge($inputs, $targets, $outcome.fit_weights)",
    ),
    Break(
        17,
        "test_no_verdict_contradicts_its_interval",
        "Estimate(None, $interval, None).excludes_zero",
        "True",
    ),
    Break(
        17,
        "test_subgroups_have_one_set_of_bands",
        "$scoring.splits_share_rows",
        "False",
        near="np.ones(len($rows), bool)",
    ),
    Break(
        18,
        "test_a_refit_waits_until_a_sealed_test_set_is_opened",
        '[$layout.set("test").opening] if $is_waiting else []',
        "[]",
    ),
]
