// SPDX-License-Identifier: GPL-2.0-or-later
/* Shapes.down: it spends half of its time here, and half back in Java. */
#include <jni.h>

static volatile jlong sink;

__attribute__((noipa)) static void native_spin(jlong n)
{
	unsigned long x = sink;

	while (n--)
		x = x * 6364136223846793005UL + 1;
	sink = x;
}

JNIEXPORT void JNICALL Java_Shapes_down(JNIEnv *java, jclass class, jlong n)
{
	(*java)->CallStaticVoidMethod(java, class,
				      (*java)->GetStaticMethodID(java, class, "up", "(J)V"), n);
	native_spin(n);
	sink++;
}
