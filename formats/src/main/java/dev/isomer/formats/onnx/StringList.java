package dev.isomer.formats.onnx;

import java.util.List;

/**
 * An attribute that is a list of strings.
 *
 * @param codes where each is among {@link ModelProto#strings}
 */
public record StringList(List<String> values, List<Integer> codes) {}
