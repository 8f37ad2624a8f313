/**
 * The planner. A {@link dev.isomer.compiler.plan.Profile} is what it sees of a stage: axes, folds, and how each load
 * moves along each axis. A {@link dev.isomer.compiler.plan.RegisterTile} prices the arithmetic, and a {@link
 * dev.isomer.compiler.plan.Blocking} the bytes through each cache. The {@link dev.isomer.compiler.plan.Search} cuts the
 * output into blocks, and {@link dev.isomer.compiler.plan.PlannedSteps} writes its choice as a loop schedule. Nothing here
 * knows an op by name.
 */
package dev.isomer.compiler.plan;
