/** Ensembles of decision trees: their layout in tables, and the kernel that walks them. */
@NullMarked
package dev.isomer.models.onnx.trees;

import org.jspecify.annotations.NullMarked;
