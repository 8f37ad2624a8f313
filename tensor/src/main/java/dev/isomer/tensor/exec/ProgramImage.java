package dev.isomer.tensor.exec;

import dev.isomer.tensor.Hints;

/**
 * All that a file holds of a program.
 *
 * @param graph has traces, and no Java code
 * @param budget that of its workspace
 */
public record ProgramImage(GraphDefinition graph, Hints hints, long budget, SavedSchedules schedules) {}
