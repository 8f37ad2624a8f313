/**
 * Task graphs: plan the work once, run it many times without barriers or allocation, and prove afterwards that a run
 * obeyed its dependencies.
 *
 * <p>A {@link dev.isomer.runtime.task.TaskGraph} is immutable. A {@link dev.isomer.runtime.task.TaskRunner} holds the
 * counters of one run at a time on one schedule. If the schedule's sink is enabled, each run sends it a {@link
 * dev.isomer.runtime.task.Recording}.
 */
package dev.isomer.runtime.task;
