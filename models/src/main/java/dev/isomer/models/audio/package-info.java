/** From a recording's samples to what a speech model reads: one channel, at 16 kHz, as a log-mel spectrogram. All are compiled kernels. */
package dev.isomer.models.audio;
