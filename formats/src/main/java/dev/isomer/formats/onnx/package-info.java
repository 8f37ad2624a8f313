/** Reads ONNX's protocol buffers, and the external data beside them. Nothing here knows what an op means. */
package dev.isomer.formats.onnx;
