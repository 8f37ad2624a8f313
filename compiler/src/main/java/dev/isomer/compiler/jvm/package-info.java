/**
 * The {@code jvm} back end, which runs on any CPU and needs no native access. It writes a hidden class for each kernel,
 * with a static method for each phase and each register tile, so that every method stays small enough for HotSpot to
 * compile. Only the generated code refers to the Vector API, so nothing else needs that module.
 */
package dev.isomer.compiler.jvm;
