using System.Runtime.CompilerServices;

namespace Sluicegate.Tests;

internal static class Assert
{
    public static void True(bool condition, [CallerArgumentExpression(nameof(condition))] string what = "")
    {
        if (!condition)
        {
            throw new InvalidOperationException($"not true: {what}");
        }
    }

    public static void Equal<T>(T expected, T actual, [CallerArgumentExpression(nameof(actual))] string what = "") =>
        True(EqualityComparer<T>.Default.Equals(expected, actual), $"{what} is {expected} (it is {actual})");

    public static void Contains(string part, string text) =>
        True(text.Contains(part, StringComparison.Ordinal), $"\"{part}\" is in \"{text}\"");

    public static async Task Eventually(Func<bool> condition, [CallerArgumentExpression(nameof(condition))] string what = "")
    {
        long deadline = Environment.TickCount64 + 30_000;
        while (!condition())
        {
            True(Environment.TickCount64 < deadline, $"in the end, {what}");
            await Task.Delay(10);
        }
    }

    public static void Throws<T>(string part, Action action) where T : Exception =>
        ThrowsAsync<T>(part, () =>
        {
            action();
            return Task.CompletedTask;
        }).GetAwaiter().GetResult();

    public static async Task ThrowsAsync<T>(string part, Func<Task> action) where T : Exception
    {
        try
        {
            await action();
        }
        catch (T error)
        {
            Contains(part, error.Message);
            return;
        }

        True(false, $"it throws {typeof(T).Name} with \"{part}\"");
    }
}
