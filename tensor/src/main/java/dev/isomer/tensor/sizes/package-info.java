/**
 * Symbolic sizes. A {@link dev.isomer.tensor.sizes.Size} is arithmetic on a graph's named dimensions. A question about sizes that
 * their bounds do not settle is answered for the run at hand, and {@link dev.isomer.tensor.sizes.Guards} records it. A plan then serves
 * every run that gives the same answers.
 */
package dev.isomer.tensor.sizes;
