/**
 * From a graph to a program. A {@link dev.isomer.tensor.graph.Tracer} runs the definition for one set of sizes; {@link
 * dev.isomer.tensor.graph.Passes} lists what is then done with its nodes; the result is an {@link
 * dev.isomer.tensor.graph.Instance}. A program keeps its last few instances, which share its kernels and its workspace.
 */
package dev.isomer.tensor.graph;
