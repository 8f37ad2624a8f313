/** The self-check: small kernels that a back end must compute as the interpreter does. Exported only to Isomer's own modules. */
package dev.isomer.compiler.check;
