// One racer for a shared limit: racer.cs STORE_URL NAME RULES KEY TRIES

using System.Diagnostics;
using Sluicegate;

var (url, name, rules, tries) = (args[0], args[1], args[2], int.Parse(args[4]));
Key key = args[3].All(char.IsAsciiDigit) && ulong.TryParse(args[3], out ulong number) ? number : args[3];
using var limiter = new Limiter(name, rules, store: url);

Console.WriteLine("ready");
Console.ReadLine();

var clock = Stopwatch.StartNew();
int granted = 0;
for (int i = 0; i < tries; i++)
{
    if (limiter.Consume(key).Allowed)
    {
        granted++;
    }
}

Console.WriteLine(FormattableString.Invariant($"{tries} {granted} {clock.Elapsed.TotalSeconds:F6}"));
