using System.Text;

namespace Sluicegate.Interop;

/// <summary>Checks that text reaches the library whole, as the C string that it takes.</summary>
internal static class Setting
{
    private static readonly UTF8Encoding s_strict = new(encoderShouldEmitUTF8Identifier: false, throwOnInvalidBytes: true);

    public static string? Optional(string what, string? text) => text is null ? null : Required(what, text);

    public static string Required(string what, string? text)
    {
        int nul = (text ?? throw ConfigException.Null(what)).IndexOf('\0', StringComparison.Ordinal);
        if (nul >= 0)
        {
            throw new ConfigException($"there is a NUL character at index {nul} of {what}: remove it");
        }

        try
        {
            s_strict.GetByteCount(text);
            return text;
        }
        catch (EncoderFallbackException error)
        {
            throw new ConfigException(
                $"there is a lone surrogate at index {error.Index} of {what}: pass well-formed text", error);
        }
    }
}
