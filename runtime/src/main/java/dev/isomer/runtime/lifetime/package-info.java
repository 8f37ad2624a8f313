/** What lets contexts, programs and models be closed while other threads use them. */
package dev.isomer.runtime.lifetime;
