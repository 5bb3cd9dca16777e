using System.Globalization;
using System.Text;

namespace Sluicegate.Tests;

internal static class KeyTests
{
    public static void AnIntegerIsItsDecimalTextInAnyCulture(Store store)
    {
        var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
        culture.NumberFormat.NegativeSign = "\u2212";
        CultureInfo.CurrentCulture = culture;
        using var limiter = new Limiter("api", "1/hour", store);
        (Key, string)[] pairs =
        [
            (0, "0"),
            (-7, "-7"),
            (uint.MaxValue, "4294967295"),
            (long.MinValue, "-9223372036854775808"),
            (ulong.MaxValue, "18446744073709551615"),
        ];
        foreach (var (number, text) in pairs)
        {
            Assert.True(limiter.Consume(number).Allowed);
            Assert.Equal(Reason.Limited, limiter.Consume(text).Reason);
            Assert.Equal(text, number.ToString());
        }
    }

    public static async Task TextOfAnyLengthIsItsUtf8InEveryCall(Store store, Api api)
    {
        using var limiter = new Limiter("api", "9/hour", store);
        string[] texts =
        [
            "",
            "a",
            "a\0",
            "a\0b",
            "żółć 🌊",
            "\ufffd",
            new('x', 255),
            new('x', 256),
            new('x', 257),
            new string('x', 254) + "🌊",
            new('€', 200),
            new('x', 65_536),
        ];
        foreach (string text in texts)
        {
            byte[] bytes = Encoding.UTF8.GetBytes(text);
            Assert.Equal(8, (await api.Consume(limiter, text)).Remaining);
            Assert.Equal(7, (await api.Consume(limiter, bytes)).Remaining);
            Assert.Equal(6, (await api.ConsumeAll(new LimitItem(limiter, text))).Remaining);
            Assert.Equal(5, (await api.Wait(limiter, bytes)).Remaining);
            Assert.Equal(4, (await api.Usage(limiter, text))[0].Used);
            Assert.Equal(4, (await api.Inspect(store, "api", text))!.Sections[0].Used);
        }
    }

    public static async Task ListedKeysEqualTheOnesThatWereUsed(Store store, Api api)
    {
        using var limiter = new Limiter("api", "1/hour", store);
        HashSet<Key> keys = ["", "a\0b", "żółć", 42, new byte[] { 0xff }, new byte[] { 0xfe }, "\ufffd"];
        Assert.Equal(7, keys.Count);
        Assert.True(keys.All(key => limiter.Consume(key).Allowed));
        limiter.Block(42, TimeSpan.FromHours(1));

        Assert.True(keys.SetEquals(await api.Keys(limiter)));
        Assert.Equal<Key>("42", (await api.Keys(limiter, blocked: true)).Single());
        foreach (Key key in limiter.Keys())
        {
            limiter.Reset(key);
        }

        Assert.True(!limiter.Keys().Any());
    }

    public static void KeysThatNoCallTakesCanStillBeCompared()
    {
        Assert.True((Key)"\ud800" != "\ud801");
        Assert.True(default(Key) != "");
        Assert.Equal("", default(Key).ToString());
    }
}
