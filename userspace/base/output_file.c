// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"

static struct error *cannot_write(const char *path)
{
	struct error *error = error_errno("cannot write %s", path);

	if (error->number == ENOSPC || error->number == EDQUOT)
		return error_advise(error,
				    "free some space, or name a file on another disk with -o");
	return error_advise(error, "name a file in a folder that you can write to with -o");
}

static bool sudo_id(const char *variable, uint64_t *id)
{
	const char *text = getenv(variable);

	return text && text_take_number(&text, UINT32_MAX - 1, id) && !*text;
}

/* Some file systems have no owners or modes, which is no reason to fail. */
static bool set_access(int descriptor, enum output_kind kind)
{
	mode_t mask = umask(0);
	uint64_t user, group;

	umask(mask);
	fchmod(descriptor, kind == OUTPUT_RECORDING ? 0600 : 0666 & ~mask);
	return geteuid() || !sudo_id("SUDO_UID", &user) || !sudo_id("SUDO_GID", &group) ||
	       !fchown(descriptor, user, group);
}

/* Whether a rename onto path is allowed, given that its folder is writable. Sets errno. */
static bool can_replace(const char *path)
{
	AUTO_FREE char *copy = string_copy(path);
	struct stat file, folder;
	uid_t user = geteuid();

	if (lstat(path, &file) || stat(dirname(copy), &folder))
		return errno == ENOENT && *path;
	errno = S_ISDIR(file.st_mode) ? EISDIR : EPERM;
	return !S_ISDIR(file.st_mode) && (!(folder.st_mode & S_ISVTX) || !user ||
					  user == file.st_uid || user == folder.st_uid);
}

static struct error *open_temporary(struct output_file *file, enum output_kind kind)
{
	AUTO_FREE char *old = string_format("%s.old", file->path);
	AUTO_FREE char *temporary = string_format("%s.XXXXXX", file->path);
	int descriptor;

	if (!can_replace(file->path))
		return cannot_write(file->path);
	if (file->keeps_old && !access(file->path, F_OK) && !can_replace(old))
		return cannot_write(old);
	descriptor = mkostemp(temporary, O_CLOEXEC);
	if (descriptor < 0)
		return cannot_write(file->path);
	set_access(descriptor, kind);
	file->temporary = string_copy(temporary);
	file->stream = memory_require(fdopen(descriptor, "w"));
	return NULL;
}

static bool is_standard_output(const struct stat *file)
{
	struct stat standard;

	return !fstat(STDOUT_FILENO, &standard) && standard.st_dev == file->st_dev &&
	       standard.st_ino == file->st_ino;
}

struct error *output_file_open(struct output_file *file, const char *path, enum output_kind kind)
{
	struct stat status;
	bool exists = !stat(path, &status);

	*file = (struct output_file){ .path = path, .keeps_old = kind == OUTPUT_RECORDING };
	/* /dev/stdout leads to a regular file after "> file", and must not be renamed. */
	if (!strcmp(path, "-") || (exists && is_standard_output(&status))) {
		file->stream = stdout;
		return NULL;
	}
	if (!(exists && !S_ISREG(status.st_mode)) && !text_starts_with(path, "/dev/fd/") &&
	    !text_starts_with(path, "/dev/std") && !text_starts_with(path, "/proc/self/fd/"))
		return open_temporary(file, kind);
	file->stream = fopen(path, "we");
	return file->stream ? NULL : cannot_write(path);
}

struct error *output_file_publish(struct output_file *file)
{
	AUTO_FREE char *old = string_format("%s.old", file->path);

	if (!file->temporary)
		return NULL;
	if (file->keeps_old && rename(file->path, old) && errno != ENOENT)
		return cannot_write(old);
	if (rename(file->temporary, file->path))
		return cannot_write(file->path);
	free(file->temporary);
	file->temporary = NULL;
	return NULL;
}

struct error *output_file_finish(struct output_file *file)
{
	struct error *error;

	if (fflush(file->stream) || ferror(file->stream))
		error = cannot_write(file->stream == stdout ? "standard output" : file->path);
	else
		error = output_file_publish(file);
	output_file_close(file);
	return error;
}

void output_file_close(struct output_file *file)
{
	if (file->stream && file->stream != stdout)
		fclose(file->stream);
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	file->stream = NULL;
	file->temporary = NULL;
}
