using System.Buffers;
using System.Buffers.Text;
using System.Diagnostics.CodeAnalysis;
using System.Runtime.CompilerServices;
using System.Text;
using System.Text.Unicode;

namespace Sluicegate;

/// <summary>Whom a call is counted for. Pass a string, an integer or a byte array: each converts to this.</summary>
/// <remarks>
/// A key is up to 64 KiB of bytes. A string means its UTF-8 and an integer its decimal text, so <c>42</c> and
/// <c>"42"</c> are one key, here and in every other language.
/// </remarks>
[SuppressMessage("Usage", "CA2225", Justification = "A cast is the only conversion that a key needs.")]
public readonly struct Key : IEquatable<Key>
{
    private const int MaxLength = 65_536;
    private const int LongestInteger = 20;
    private static readonly object s_signed = new();
    private static readonly object s_unsigned = new();

    // A string, a byte array, or one of the two marks that say how to read the number.
    private readonly object? _value;
    private readonly long _number;

    private Key(object value, long number = 0)
    {
        _value = value;
        _number = number;
    }

    /// <summary>The key that is the text's UTF-8. A call throws if the text has a lone surrogate.</summary>
    public static implicit operator Key(string text) => new(text);

    /// <summary>The key that is these bytes. The array is not copied.</summary>
    public static implicit operator Key(byte[] bytes) => new(bytes);

    /// <summary>The key that is the number's decimal text.</summary>
    public static implicit operator Key(int number) => new(s_signed, number);

    /// <summary>The key that is the number's decimal text.</summary>
    public static implicit operator Key(uint number) => new(s_signed, number);

    /// <summary>The key that is the number's decimal text.</summary>
    public static implicit operator Key(long number) => new(s_signed, number);

    /// <summary>The key that is the number's decimal text.</summary>
    public static implicit operator Key(ulong number) => new(s_unsigned, unchecked((long)number));

    /// <summary>Whether two keys have the same bytes.</summary>
    public static bool operator ==(Key left, Key right) => left.Equals(right);

    /// <summary>Whether two keys have different bytes.</summary>
    public static bool operator !=(Key left, Key right) => !left.Equals(right);

    /// <summary>Room enough for <see cref="TryWrite"/>. A key that no call takes is refused before it is copied.</summary>
    internal int Room => MostBytes switch
    {
        <= MaxLength and int room => room,
        int length => throw new ConfigException(
            $"the key is {length} bytes long, and the most is {MaxLength} (64 KiB): use a shorter key, or a hash of it"),
    };

    /// <summary>The string that it was made from, if it was.</summary>
    internal string? Text => _value as string;

    private int MostBytes => _value switch
    {
        string text => Encoding.UTF8.GetByteCount(text),
        byte[] bytes => bytes.Length,
        _ => LongestInteger,
    };

    // Text where the bytes are UTF-8, so that equal keys have equal forms, and a bad key needn't throw.
    private object? Form => _value switch
    {
        null or string => _value,
        byte[] bytes when !Utf8.IsValid(bytes) => bytes,
        _ => ToString(),
    };

    /// <summary>A copy of the key's bytes.</summary>
    /// <exception cref="ConfigException">The key is null, over 64 KiB, or text with a lone surrogate.</exception>
    public byte[] ToArray()
    {
        var bytes = new byte[Room];
        TryWrite(bytes, out int length);
        Array.Resize(ref bytes, length);
        return bytes;
    }

    /// <summary>The key as text, with U+FFFD for bytes that aren't UTF-8.</summary>
    public override string ToString() =>
        _value is null or string ? (string?)_value ?? "" : Encoding.UTF8.GetString(_value as byte[] ?? ToArray());

    /// <summary>Whether the other key has the same bytes.</summary>
    public bool Equals(Key other) => (Form, other.Form) switch
    {
        (byte[] mine, byte[] theirs) => mine.AsSpan().SequenceEqual(theirs),
        var (mine, theirs) => object.Equals(mine, theirs),
    };

    /// <inheritdoc/>
    public override bool Equals([NotNullWhen(true)] object? obj) => obj is Key other && Equals(other);

    /// <inheritdoc/>
    public override int GetHashCode() => ToString().GetHashCode(StringComparison.Ordinal);

    /// <summary>Writes the key's bytes, or returns false if they don't fit.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    internal bool TryWrite(Span<byte> destination, out int length)
    {
        if (_value is not string text)
        {
            return TryWriteOther(destination, out length);
        }

        // Replacing a lone surrogate would make two different strings one key.
        OperationStatus status =
            Utf8.FromUtf16(text, destination, out int read, out length, replaceInvalidSequences: false);
        if (status == OperationStatus.InvalidData)
        {
            ThrowLoneSurrogate(read);
        }

        return status == OperationStatus.Done;
    }

    [DoesNotReturn]
    private static void ThrowLoneSurrogate(int index) =>
        throw new ConfigException($"the key has a lone surrogate at index {index}: pass well-formed text, or bytes");

    private bool TryWriteOther(Span<byte> destination, out int length)
    {
        if (_value == s_signed)
        {
            return Utf8Formatter.TryFormat(_number, destination, out length);
        }

        if (_value == s_unsigned)
        {
            return Utf8Formatter.TryFormat(unchecked((ulong)_number), destination, out length);
        }

        var bytes = (byte[]?)_value ?? throw ConfigException.Null("the key");
        length = bytes.Length;
        return bytes.AsSpan().TryCopyTo(destination);
    }
}
