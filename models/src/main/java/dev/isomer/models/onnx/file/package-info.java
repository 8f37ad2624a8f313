/** Finds an ONNX file, and turns its types, tensors and declared inputs into Isomer's own. */
package dev.isomer.models.onnx.file;
