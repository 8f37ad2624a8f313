package dev.isomer.models.generation;

import java.time.Duration;

/**
 * What an answer's tokens after the first have taken.
 *
 * @param time that of their steps, and of making drafts
 * @param drafted how many guessed tokens the steps read
 * @param accepted how many of those were kept, each of which saved a step
 */
public record DecodeStats(Duration time, int drafted, int accepted) {}
