/**
 * Writes a graph as StableHLO text. Each op brings its own translation, in the terms of {@link dev.isomer.tensor.stablehlo.HloValue}. Where
 * StableHLO leaves a case undefined, the translation spells out what the op documents.
 */
package dev.isomer.tensor.stablehlo;
