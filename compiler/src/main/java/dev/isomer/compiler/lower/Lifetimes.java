package dev.isomer.compiler.lower;

import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Follows the phases in turn, and finds when a stage that is computed whole has been read for the last time. */
final class Lifetimes {
    private final Nests schedule;

    /** The stages of later phases. An inlined one counts as part of its readers. */
    private final List<Nest> waiting = new ArrayList<>();

    private final List<StageArray> live = new ArrayList<>();

    Lifetimes(Nests schedule) {
        this.schedule = schedule;
        schedule.nests().stream().filter(nest -> !nest.inlined()).forEach(waiting::add);
    }

    /** Notes that a phase has run, and returns the stages that no later one reads. A state's slots are never among them. */
    List<StageArray> endingWith(Nest phase) {
        waiting.removeIf(nest -> root(nest).stage().equals(phase.stage()));
        phase.stage().parts().stream()
                .filter(part -> part.target().equals(part))
                .forEach(live::add);
        List<StageArray> ended = live.stream()
                .filter(stage -> waiting.stream().noneMatch(reader -> schedule.reads(reader, stage.name())))
                .toList();
        live.removeAll(ended);
        return ended;
    }

    private Nest root(Nest nest) {
        return nest.host() == null ? nest : root(Objects.requireNonNull(schedule.owner(nest.host())));
    }
}
