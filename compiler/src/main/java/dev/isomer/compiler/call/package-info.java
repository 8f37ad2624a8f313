/** A compiled kernel and its checked calls, on any back end. Exported only to Isomer's own modules. */
package dev.isomer.compiler.call;
