package dev.isomer.models.generation;

import static dev.isomer.tensor.KvCache.PAGE;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** A draft takes only the room that admission can spare. */
class DraftRoomTest {
    private static Admission admission(int pages, int recurrentPages) {
        return new Admission(new Admission.Limits(9, 9, pages * PAGE), recurrentPages);
    }

    private static Admission.Place joined(Admission admission, int pages) {
        Admission.Place place = admission.enter();
        place.join(pages * PAGE);
        return place;
    }

    @Test
    void itTakesTheNextPageEarlyOnlyIfThatLeavesOneForEachOtherRequest() {
        Admission admission = admission(4, 0);
        Admission.Place first = joined(admission, 1);
        Admission.Place second = joined(admission, 1);
        assertThat(first.roomForDraft(PAGE - 3, 8)).isEqualTo(8);
        assertThat(second.roomForDraft(PAGE - 3, 8)).isEqualTo(3);
        assertThat(second.roomForDraft(PAGE, 8)).isEqualTo(1);
        assertThat(admission.counts()).isEqualTo(new Admission.Counts(2, 0));
    }

    @Test
    void itTakesNothingThatAWaitingRequestNeeds() {
        Admission admission = admission(4, 0);
        Admission.Place running = joined(admission, 1);
        var _ = joined(admission, 4);
        assertThat(running.roomForDraft(PAGE - 3, 8)).isEqualTo(3);
    }

    @Test
    void eachGuessNeedsRoomForItsRecurrentStates() {
        // A request's three rows count as 30 pages.
        assertThat(joined(admission(10, 30), 1).roomForDraft(5, 8)).isEqualTo(1);
        assertThat(joined(admission(21, 30), 1).roomForDraft(5, 8)).isEqualTo(3);
        assertThat(joined(admission(999, 30), 1).roomForDraft(5, 8)).isEqualTo(8);
    }
}
