#include "process/service.h"

#include <fnmatch.h>

#include "base/text.h"
#include "base/vec.h"
#include "process/description.h"

#define SERVICE_SUFFIX ".service"

/* Each list is of words, with a space before and after each. */
static const struct interpreter {
	const char *names;	 /* without a version */
	const char *with_value;	 /* the options and subcommands whose value is the next word */
	const char *with_code;	 /* the options after which no script follows */
	const char *subcommands; /* come before the script */
} interpreters[] = {
	{ " python pypy ", " -W -X --check-hash-based-pycs ", " -c - " },
	{ " java ",
	  " -cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules "
	  "--add-opens --add-exports --add-reads --patch-module --limit-modules --source "
	  "--enable-native-access ",
	  "" },
	{ " node nodejs bun deno ",
	  " -r --require --import --loader --experimental-loader -C --conditions --env-file "
	  "--title --config ",
	  " -e --eval -p --print eval - ", " run serve " },
	{ " ruby ", " -I -r -C -E ", " -e - " },
	{ " perl ", " -I ", " -e -E -ne -pe -le -lne -ane - " },
	{ " php ", " -c -d -z -t -S ", " -r " },
	{ " lua luajit ", " -l ", " -e - " },
	{ " dotnet ", " --runtimeconfig --depsfile ", "", " exec " },
	{ " sh bash dash zsh ", " -o -O ", " -c -ec -lc -ic -xc -exc -euc -s - " },
};

static const char extensions[] = " .py .pyc .pyz .jar .war .java .js .mjs .cjs .ts .rb .pl .php "
				 ".lua .dll .sh ";
/* These say nothing about a service, but the folder that holds them may. */
static const char plain_names[] = " main __main__ index app server run start manage cli "
				  "src dist build lib bin out usr opt srv . .. ";

static bool is_among(const char *word, const char *list)
{
	AUTO_FREE char *spaced = xasprintf(" %s ", word);

	return list && !strchr(word, ' ') && strstr(list, spaced);
}

char *service_unit(const char *cgroup)
{
	AUTO_FREE char *copy = xstrdup(cgroup ?: "");
	const char *unit = NULL;

	for (char *rest = copy, *name; (name = strtok_r(rest, "/", &rest));) {
		AUTO_FREE char *container = describe_container(name);

		/* A container may lie within its engine's unit. */
		if (container)
			unit = NULL;
		else if (text_ends_with(name, SERVICE_SUFFIX) || text_ends_with(name, ".scope"))
			unit = name;
	}
	return unit ? xstrdup(unit) : NULL;
}

char *service_of_unit(const char *unit)
{
	/* systemd-run names a unit after a number: run-u12 or run-r0f3a..., and since 257
	 * run-p1-i2. */
	static const char *const passing[] = { "user@*", "app-*@*", "run-[urp][0-9a-f]*" };

	if (!unit || !text_ends_with(unit, SERVICE_SUFFIX))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(passing); i++)
		if (fnmatch(passing[i], unit, 0) == 0)
			return NULL;
	/* The instances of a template, of which each connection may have one, are one service. */
	size_t length =
		strchr(unit, '@') ? strcspn(unit, "@") : strlen(unit) - strlen(SERVICE_SUFFIX);

	return length ? xstrndup(unit, length) : NULL;
}

/* Drops the last word if Kubernetes may have made it up: of these letters, and this long. */
static bool drop_generated(char *pod, const char *letters, size_t shortest, size_t longest)
{
	char *dash = strrchr(pod, '-');
	size_t length = dash ? strlen(dash + 1) : 0;

	if (length < shortest || length > longest || dash == pod ||
	    dash[1 + strspn(dash + 1, letters)])
		return false;
	*dash = '\0';
	return true;
}

char *service_of_pod(const char *pod, const char *container)
{
	static const char random_letters[] = "bcdfghjklmnpqrstvwxz2456789";

	if (!is_among(container, plain_names))
		return xstrdup(container);
	char *workload = xstrdup(pod);

	/* A Deployment's pod has two such words, a DaemonSet's one, a StatefulSet's a number. */
	if (!drop_generated(workload, random_letters, 5, 5) ||
	    !drop_generated(workload, random_letters, 6, 10))
		drop_generated(workload, "0123456789", 1, 10);
	return workload;
}

/* Undoes describe_arguments(). */
static struct string_vec split_words(const char *line)
{
	struct string_vec words = { 0 };

	while (*line) {
		struct byte_vec word = { 0 };

		for (bool is_quoted = false; *line && (is_quoted || *line != ' '); line++) {
			if (*line == '\'')
				is_quoted = !is_quoted;
			else
				vec_push(&word,
					 *line == '\\' && !is_quoted && line[1] ? *++line : *line);
		}
		vec_push(&word, '\0');
		vec_push(&words, (char *)word.items);
		line += !!*line;
	}
	return words;
}

static const struct interpreter *find_interpreter(const char *path)
{
	const char *file = basename(path);
	AUTO_FREE char *name = xstrndup(file, strcspn(file, "0123456789"));

	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++)
		if (is_among(name, interpreters[i].names))
			return &interpreters[i];
	return NULL;
}

/* Where the word is that names the program, or 0. After -m or -jar, it is the next word too. */
static size_t find_script(const struct interpreter *interpreter, const struct string_vec *words)
{
	for (size_t i = 1; i < words->count; i++) {
		const char *word = words->items[i];

		if (is_among(word, interpreter->with_code))
			return 0;
		if (is_among(word, interpreter->with_value))
			i++;
		else if (*word && !strchr("-+@", *word) &&
			 !is_among(word, interpreter->subcommands))
			return i;
	}
	return 0;
}

/* Drops a known extension, and from an archive the version that changes with each release. */
static void trim_file_name(char *name)
{
	char *extension = strrchr(name, '.');

	if (!extension || extension == name || !is_among(extension, extensions))
		return;
	bool is_archive = is_among(extension, " .jar .war ");

	*extension = '\0';
	for (char *dash = name; is_archive && (dash = strchr(dash + 1, '-'));)
		if (dash[1] >= '0' && dash[1] <= '9') {
			*dash = '\0';
			return;
		}
}

/* /srv/billing/src/main.py is "billing". Changes the path. */
static char *name_script(char *path)
{
	char *file = basename(path);

	trim_file_name(file);
	for (char *slash; is_among(basename(path), plain_names) && (slash = strrchr(path, '/'));)
		*slash = '\0';
	const char *name = basename(path);

	name = *name && !is_among(name, plain_names) ? name : file;
	return *name ? xstrdup(name) : NULL;
}

char *service_of_command(const char *process_name, const char *command_line)
{
	CLEANUP(string_vec_free) struct string_vec words = split_words(command_line ?: "");
	const struct interpreter *interpreter =
		words.count ? find_interpreter(words.items[0]) : NULL;
	size_t script = interpreter ? find_script(interpreter, &words) : 0;
	char *name = script ? name_script(words.items[script]) : NULL;
	/* Kernel threads such as kworker/3:1 would each be a service of their own. */
	size_t length = strcspn(process_name ?: "", "/");

	return name ?: length ? xstrndup(process_name, length) : NULL;
}
