/**
 * One harness for every op on every target. To add an op, add its cases to a list in {@link
 * dev.isomer.tensor.harness.OpHarnessTest}; a target joins by being in {@code Targets.underTest()}.
 */
package dev.isomer.tensor.harness;
