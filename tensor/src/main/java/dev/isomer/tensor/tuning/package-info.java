/**
 * Measured choices of schedule. A {@link dev.isomer.tensor.tuning.Profiler} runs a program one kernel at a time, so that
 * each is timed on its real operands. A contest among its schedules gives records, a {@link
 * dev.isomer.tensor.records.TuningFile} stores them, and {@link dev.isomer.tensor.records.TuningRecords} applies them. An {@link
 * dev.isomer.tensor.tuning.Explanation} sets the same timings beside the planner's predictions.
 */
package dev.isomer.tensor.tuning;
