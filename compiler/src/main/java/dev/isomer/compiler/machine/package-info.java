/**
 * What every native back end shares: lists of instructions on virtual registers, register allocation, and the loading and calling of
 * their code. It knows no instruction set.
 */
package dev.isomer.compiler.machine;
