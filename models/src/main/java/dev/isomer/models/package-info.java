/** Language models, embedders and ONNX models, loaded from disk, the class path or the hub. */
package dev.isomer.models;
