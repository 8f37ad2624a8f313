package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.gguf.GgmlType;
import dev.isomer.tensor.WeightFormat;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class GgmlTypesTest {
    @ParameterizedTest
    @EnumSource
    void eachTypeThatIsReadHasAWeightFormatWithTheSameBlocks(GgmlType type) {
        WeightFormat format = WeightFormat.valueOf(type.name());
        assertThat(format.blockLength()).isEqualTo(type.blockLength());
        assertThat(format.blockBytes()).isEqualTo(type.blockBytes());
    }
}
