/** What the tests of every module need to check compiled code: guard pages, awkward values and the targets to try. */
package dev.isomer.compiler.testing;
