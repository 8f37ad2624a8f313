/**
 * Speech to text with Whisper. {@code Transcription} moves a 30 s window along a {@code Spectrogram}, {@code WindowDecoder} chooses
 * the window's tokens, and {@code WhisperSteps} runs the network, which {@code Whisper} defines.
 */
package dev.isomer.models.speech;
