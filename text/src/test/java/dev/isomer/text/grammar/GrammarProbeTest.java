package dev.isomer.text.grammar;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;

class GrammarProbeTest {
    private final Constraint constraint = new Constraint(Grammar.schema("""
            {"type": "object", "properties": {"name": {"type": "boolean"}}, "required": ["name"],
             "additionalProperties": false}"""), Walks.INDEX);

    private static List<String> forced(GrammarProbe probe) {
        List<String> tokens = new ArrayList<>();
        for (OptionalInt next = probe.forcedToken(); next.isPresent(); next = probe.forcedToken()) {
            assertThat(probe.follow(next.getAsInt())).isTrue();
            tokens.add(new String(Walks.TOKENS.get(next.getAsInt()), UTF_8));
        }
        return tokens;
    }

    @Test
    void itSpellsWhatIsForcedInTheLongestTokensAndStopsAtAChoice() {
        GrammarProbe probe = constraint.probe();
        assertThat(probe.follow('{') && probe.follow('"')).isTrue();
        assertThat(forced(probe)).containsExactly("name", "\":");
        assertThat(probe.follow('x')).isFalse();
        assertThat(probe.follow('t')).isTrue();
        assertThat(forced(probe)).containsExactly("r", "u", "e");
    }

    @Test
    void itsConstraintStaysWhereItWas() {
        int[] allowed = Walks.allowed(constraint);
        assertThat(constraint.probe().follow('{')).isTrue();
        assertThat(Walks.allowed(constraint)).isEqualTo(allowed);
    }
}
