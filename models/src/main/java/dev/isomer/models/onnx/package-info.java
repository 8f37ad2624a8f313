/**
 * From an ONNX file to a program. A {@link dev.isomer.models.onnx.Network} declares the file's inputs, with their free dimensions as
 * symbols, and has its {@link dev.isomer.models.onnx.ops.ImportedGraph} traced once for all their values.
 */
package dev.isomer.models.onnx;
