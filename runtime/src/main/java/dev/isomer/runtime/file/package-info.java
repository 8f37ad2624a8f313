/** What keeps an output from taking the place of a user's other files. Exported only to Isomer's command. */
package dev.isomer.runtime.file;
