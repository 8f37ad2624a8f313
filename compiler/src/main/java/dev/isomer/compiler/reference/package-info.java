/**
 * The reference interpreter. It evaluates an algorithm with no schedule, in scalar Java, and so defines every result:
 * each back end must equal it bit for bit. It shares nothing with lowering.
 */
package dev.isomer.compiler.reference;
