/** Turns the types and tensors of an ONNX file into Isomer's own. */
package dev.isomer.models.onnx.file;
