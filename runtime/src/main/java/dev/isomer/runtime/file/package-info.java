/**
 * What every module does alike with a user's files: the words for a failure, the limit on a text's size, and what keeps an
 * output from taking the place of another file. Exported only to Isomer's own modules.
 */
package dev.isomer.runtime.file;
