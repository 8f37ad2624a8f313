/** Kernels as a user would write them, each with a straightforward Java loop that checks it and is timed beside it. */
package dev.isomer.bench.kernels;
