/**
 * Loop schedules as data. {@link dev.isomer.compiler.schedule.Nests} holds the steps and one {@link
 * dev.isomer.compiler.schedule.Nest} of loops for each stage; {@link dev.isomer.compiler.schedule.Edit} applies a step to
 * a copy, and {@link dev.isomer.compiler.schedule.Legality} checks what it leaves. Lowering trusts the result.
 */
package dev.isomer.compiler.schedule;
