package dev.isomer.models.generation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class LargeGrammarsTest {
    @Test
    void oneRequestForEach256MibOfHeapHoldsALargeGrammarAndTheNextWaitsForOneToEnd() {
        Admission admission = new Admission(new Admission.Limits(1, Integer.MAX_VALUE, 64), 0);
        AtomicInteger waits = new AtomicInteger();
        List<Admission.Place> holders = new ArrayList<>();
        do {
            holders.add(admission.enter());
            holders.getLast().awaitRoomForLargeGrammar(waits::incrementAndGet);
        } while (holders.size() < Runtime.getRuntime().maxMemory() / (256 << 20));
        holders.getFirst().awaitRoomForLargeGrammar(waits::incrementAndGet);
        assertThat(waits).hasValue(0);
        admission.enter().awaitRoomForLargeGrammar(() -> {
            if (waits.incrementAndGet() == 3) {
                holders.getFirst().close();
            }
        });
        assertThat(waits).hasValue(3);
    }
}
