package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SubtitlesTest {
    private static final String TEXT = "a --> <b>\r\n\r\nR&D &lt; {\\an8} 1 < 2";

    @Test
    void aCueOfSrtHasOneLineWithNoTagOrArrow() {
        assertThat(Subtitles.SRT.cue(7, 59.9996, 3723.04, TEXT).replace('\u2060', '|'))
                .isEqualTo("7\n00:01:00,000 --> 01:02:03,040\na --|> <|b> R&D &|lt; {|\\|an8} 1 < 2\n\n");
    }

    @Test
    void aCueOfVttIsEscapedAndEndsAfterItStarts() {
        assertThat(Subtitles.VTT.header() + Subtitles.VTT.cue(1, 2, 2, TEXT))
                .isEqualTo(
                        "WEBVTT\n\n00:00:02.000 --> 00:00:02.001\na --&gt; &lt;b&gt; R&amp;D &amp;lt; {\\an8} 1 &lt; 2\n\n");
    }
}
