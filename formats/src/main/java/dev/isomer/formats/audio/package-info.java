/**
 * Audio files, read once from start to end. The containers are parsed and checked here. MP3, FLAC, Vorbis and Opus are decoded by
 * optional libraries, each named in one class, which is loaded only when such a file is met.
 */
package dev.isomer.formats.audio;
