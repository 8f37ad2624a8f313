package dev.isomer.text.jinja;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import org.jspecify.annotations.Nullable;

/** Python's arithmetic, and its ways to read and write numbers. An integer that outgrows 64 bits is refused. */
final class PythonNumbers {
    private PythonNumbers() {}

    static TemplateError overflow() {
        return TemplateError.limit("integer arithmetic", Long.SIZE, "bits");
    }

    static Object arithmetic(String operator, Object a, Object b) {
        boolean divides = operator.equals("/") || operator.equals("//") || operator.equals("%");
        boolean inverts = operator.equals("**") && PythonValues.real(b, operator) < 0;
        if ((divides && !PythonValues.truth(b)) || (inverts && !PythonValues.truth(a))) {
            throw TemplateError.invalid("division by zero");
        }
        if (a instanceof Double || b instanceof Double || inverts || operator.equals("/")) {
            return real(operator, PythonValues.real(a, operator), PythonValues.real(b, operator));
        }
        long x = PythonValues.integer(a, operator);
        long y = PythonValues.integer(b, operator);
        try {
            return switch (operator) {
                case "+" -> Math.addExact(x, y);
                case "-" -> Math.subtractExact(x, y);
                case "*" -> Math.multiplyExact(x, y);
                case "//" -> Math.floorDivExact(x, y);
                case "%" -> Math.floorMod(x, y);
                default -> Math.powExact(x, Math.toIntExact(y));
            };
        } catch (ArithmeticException e) {
            throw overflow();
        }
    }

    private static double real(String operator, double x, double y) {
        return switch (operator) {
            case "+" -> x + y;
            case "-" -> x - y;
            case "*" -> x * y;
            case "/" -> x / y;
            case "//" -> Math.rint((x - modulo(x, y)) / y);
            case "%" -> modulo(x, y);
            default -> {
                double power = StrictMath.pow(x, y);
                if (!Double.isFinite(power) && Double.isFinite(x) && Double.isFinite(y)) {
                    throw TemplateError.invalid("the power is too large or is not a real number");
                }
                yield power;
            }
        };
    }

    private static double modulo(double x, double y) {
        double rest = x % y;
        return rest == 0 ? Math.copySign(0.0, y) : (rest < 0) == (y < 0) ? rest : rest + y;
    }

    /** Compares exactly, as {@link PythonValues#order} describes. */
    static double compare(Object a, Object b) {
        if (a instanceof Long x && b instanceof Long y) {
            return Long.compare(x, y);
        }
        double x = PythonValues.real(a, "<");
        double y = PythonValues.real(b, "<");
        if (x != y) {
            return x - y;
        }
        return Math.abs(x) < 0x1p53 || Double.isInfinite(x) ? 0 : exact(a).compareTo(exact(b));
    }

    private static BigDecimal exact(Object number) {
        return number instanceof Double real ? new BigDecimal(real) : new BigDecimal(number.toString());
    }

    static long truncate(double value) {
        if (!(Math.abs(value) < 0x1p63)) {
            throw overflow();
        }
        return (long) value;
    }

    /** Python's {@code round}: to the nearest, and from exactly halfway to even. */
    static Object round(Object number, long digits) {
        double value = PythonValues.real(number, "round");
        if (!Double.isFinite(value)) {
            return value;
        }
        int scale = Math.clamp(digits, -400, 400);
        if (number instanceof Double) {
            return Math.copySign(
                    new BigDecimal(value)
                            .setScale(scale, RoundingMode.HALF_EVEN)
                            .doubleValue(),
                    value);
        }
        BigInteger rounded = BigDecimal.valueOf(PythonValues.integer(number, "round"))
                .setScale(Math.min(scale, 0), RoundingMode.HALF_EVEN)
                .toBigInteger();
        return rounded.bitLength() < Long.SIZE ? (Object) rounded.longValue() : rounded;
    }

    static int radixOfPrefix(char letter) {
        return switch (letter) {
            case 'x', 'X' -> 16;
            case 'o', 'O' -> 8;
            case 'b', 'B' -> 2;
            default -> 10;
        };
    }

    /** Python's {@code int(text, base)}, or null where that fails. Base 0 is taken from the prefix. */
    static @Nullable Long parseInteger(String text, int base) {
        int start = text.startsWith("-") || text.startsWith("+") ? 1 : 0;
        int prefixed =
                text.startsWith("0", start) && text.length() > start + 1 ? radixOfPrefix(text.charAt(start + 1)) : 10;
        int radix = base == 0 ? prefixed : base;
        String digits = text.substring(start + (prefixed != 10 && prefixed == radix ? 2 : 0));
        if (digits.isEmpty() || digits.startsWith("_") || digits.endsWith("_") || digits.contains("__")) {
            return null;
        }
        digits = digits.replace("_", "");
        for (int i = 0; i < digits.length(); i++) {
            if (Character.digit(digits.charAt(i), radix) < 0) {
                return null;
            }
        }
        try {
            return Long.parseLong(text.substring(0, start) + digits, radix);
        } catch (NumberFormatException e) {
            throw overflow();
        }
    }

    /** Python's {@code float(text)}, or null where that fails. */
    static @Nullable Double parseReal(String text) {
        String body = text.substring(text.startsWith("-") || text.startsWith("+") ? 1 : 0);
        if (body.equalsIgnoreCase("nan")) {
            return Double.NaN;
        } else if (body.equalsIgnoreCase("inf") || body.equalsIgnoreCase("infinity")) {
            return text.startsWith("-") ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY;
        }
        // Java also reads hexadecimal and a suffix such as 1f.
        for (int i = 0; i < body.length(); i++) {
            boolean separator = body.charAt(i) == '_'
                    && i > 0
                    && i + 1 < body.length()
                    && Character.isDigit(body.charAt(i - 1))
                    && Character.isDigit(body.charAt(i + 1));
            if (!separator && "0123456789.eE+-".indexOf(body.charAt(i)) < 0) {
                return null;
            }
        }
        try {
            return Double.parseDouble(text.replace("_", ""));
        } catch (NumberFormatException e) {
            return null;
        }
    }

    /** Python's {@code repr} of a float: the fewest digits that read back, with an exponent outside 1e-4 to 1e16. */
    static String repr(double value) {
        if (!Double.isFinite(value)) {
            return Double.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
        } else if (value == 0) {
            return Double.toString(value);
        }
        double magnitude = Math.abs(value);
        BigDecimal decimal = BigDecimal.valueOf(magnitude).stripTrailingZeros();
        if (magnitude < Double.MIN_NORMAL) {
            // Java gives two digits where one would read back, as in 4.9E-324.
            BigDecimal single = decimal.round(new MathContext(1, RoundingMode.HALF_EVEN));
            decimal = single.doubleValue() == magnitude ? single : decimal;
        }
        String sign = value < 0 ? "-" : "";
        int exponent = decimal.precision() - decimal.scale() - 1;
        if (exponent >= -4 && exponent < 16) {
            return sign + decimal.toPlainString() + (decimal.scale() <= 0 ? ".0" : "");
        }
        return sign
                + decimal.scaleByPowerOfTen(-exponent).toPlainString()
                + (exponent < 0 ? "e-" : "e+")
                + (Math.abs(exponent) < 10 ? "0" : "")
                + Math.abs(exponent);
    }
}
