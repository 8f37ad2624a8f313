/**
 * Audio files, read once from start to end. The containers are parsed and checked here, because the decoding libraries pass over damage
 * in silence. MP3, Vorbis and Opus each need an optional library, which one class names and which is loaded only for such a file.
 */
package dev.isomer.formats.audio;
