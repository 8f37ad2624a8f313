/** Times whole steps of a language model at each small number of rows. */
package dev.isomer.bench.steps;
