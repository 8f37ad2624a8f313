/**
 * ONNX's operators, as calls of {@link dev.isomer.tensor.Ops}. {@link dev.isomer.models.onnx.ops.Operators} is the table. A mapping
 * does not know whether it is being run at once or traced: {@code Evaluation} decides that, and keeps arithmetic on shapes symbolic.
 */
package dev.isomer.models.onnx.ops;
