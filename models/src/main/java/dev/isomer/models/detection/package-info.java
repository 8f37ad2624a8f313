/** Tells what a model is for from its files, so that the wrong job can refuse it and name the right one. */
package dev.isomer.models.detection;
