using System.Buffers.Binary;
using System.Security.Cryptography;
using System.Text;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>What counts together in an application: its label is for people, and its identity tells it from any other.</summary>
internal readonly record struct Scope(string Label, string Identity)
{
    private const int LongestLabel = 100;

    private string Printable => string.Concat(Label.Take(LongestLabel).Select(static it => it is >= ' ' and <= '~' ? it : '_'));

    /// <summary>
    /// Such as <c>Orders.Create@5f0c31aa</c>. A name is short and ASCII, so the rest goes in as a hash.
    /// Changing this would start every deployed count afresh.
    /// </summary>
    public string LimiterName(string application, int position)
    {
        byte[] hash = SHA256.HashData(Encoding.UTF8.GetBytes(FormattableString.Invariant($"{application}\n{Identity}\n{position}")));
        return $"{Printable}@{BinaryPrimitives.ReadUInt32BigEndian(hash):x8}";
    }

    /// <summary>What headers call one more limiter: <c>Orders.Create</c>, or if that is taken <c>Orders.Create#2</c>, and so on.</summary>
    public string TakeLabel(HashSet<string> taken)
    {
        string first = Label.Length == 0 ? "default" : Printable;
        string label = first;
        for (int number = 2; !taken.Add(label); number++)
        {
            label = FormattableString.Invariant($"{first}#{number}");
        }

        return label;
    }
}
