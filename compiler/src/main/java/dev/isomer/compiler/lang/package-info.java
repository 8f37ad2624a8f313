/**
 * The algorithm language behind the exported interfaces: a graph of typed {@link dev.isomer.compiler.lang.Node}s, the
 * arrays that they read and define, and the {@link dev.isomer.compiler.lang.Definition} that gathers them. Nodes and
 * arrays are immutable and compared by identity.
 */
package dev.isomer.compiler.lang;
